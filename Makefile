PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FRACTCLI := $(BIN)/fractcli
FRACTCLI_DATA ?= datasets
TABLES := $(sort $(basename $(notdir $(wildcard configs/table*.yaml))))
# The tables of the papers' own methods; then all of the papers' tables; then our studies.
PAPERS := table1 table2 table3 table_brodatz
REPRODUCED := $(PAPERS) table4 table5
STUDIES := $(filter-out $(REPRODUCED),$(TABLES))
# Tables and figures are written to DRAFTS, and published in OUT once they are whole.
OUT ?= results
DRAFTS := build/drafts
PUBLISH = $(BIN)/python benchmarks/publish.py $@
# The saved results from which an interrupted run goes on.
SAVED := build/reproduce
COMPARED := build/comparisons
# The commit or tag of this repository beside which `release-speed` and `labels-speed` are timed.
RELEASE ?= 730d004
SMOKE := --classes 2 --per-class 6 --results-dir build/smoke/runs --cache-dir build/smoke/cache

.PHONY: demo test test-slow test-deep test-napari pins lint docs datasets papers smoke $(TABLES) \
	reproduce dimensions mosaics novelty cost comparisons records defects segmentation copies claims index \
	speed release-speed labels-speed evaluate-speed tuning-speed measure-speed copies-speed jobs \
	bench auto-speed deep-speed scaling novelty-speed stroke-speed

demo: $(VENV)/.base
	$(FRACTCLI) extract demo_flaws --output build/demo/features.csv --force
	$(FRACTCLI) evaluate demo_flaws --results-dir build/demo
	$(FRACTCLI) report demo_flaws --results-dir build/demo --output build/demo/report --force

# Many tests start a Python of their own, which should not compile the package each time.
test: $(VENV)/.test
	$(BIN)/python -m compileall -q fractcli
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow"

# Those that need a cluster, a browser, LaTeX, ImageJ or an install.
test-slow: $(VENV)/.test
	$(BIN)/pytest -q --numprocesses 2 -m slow

test-deep: $(VENV)/.test $(VENV)/.deep
	$(BIN)/pytest -q tests/descriptors/test_deep*.py tests/maps/test_network.py tests/test_released.py \
		tests/defects/test_patches.py tests/segmentation/test_pixels.py

# On Linux, with Xvfb and Mesa. napari itself uses what its libraries deprecate.
test-napari: $(VENV)/.test $(VENV)/.napari
	$(BIN)/npe2 validate --imports fractcli
	xvfb-run -a -s "-screen 0 1280x900x24" $(BIN)/pytest -q -W ignore::DeprecationWarning tests/viewer

pins: $(VENV)/.test
	PYTHONPATH=tests $(BIN)/python tests/descriptors/test_pins.py
	PYTHONPATH=tests $(BIN)/python tests/descriptors/test_baselines_learned.py

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python tests/check_manual_types.py
	$(BIN)/lint-imports --no-cache

# The manual, as a site that opens at build/site/index.html. Any warning, such as one about a broken link, fails.
docs: $(VENV)/.docs
	rm -rf build/site build/doctrees docs/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/doctrees . build/site

datasets: $(VENV)/.base
	$(FRACTCLI) datasets download kth_tips2b uiuc umd 1200tex brodatz

papers: $(VENV)/.base
	$(FRACTCLI) evaluate $(PAPERS) --results-dir build/papers/runs
	$(FRACTCLI) report $(PAPERS) --results-dir build/papers/runs --output build/papers --force

$(TABLES): $(VENV)/.base
	$(FRACTCLI) evaluate $@ --results-dir build/$@/runs
	$(FRACTCLI) report $@ --results-dir build/$@/runs --output build/$@ --force

# The demo, and every table on two classes of whichever sets are in the data folder.
smoke: $(VENV)/.base
	rm -rf build/smoke
	$(FRACTCLI) evaluate demo $(TABLES) $(SMOKE)
	$(FRACTCLI) report demo $(TABLES) $(SMOKE) --output build/smoke/report

# Accuracy: results/papers and results/studies. A script says at its top which data sets it needs.

# A run that was stopped goes on from its saved results. One that finished starts afresh.
reproduce: $(VENV)/.deep dimensions
	if [ -e $(SAVED)/finished ]; then rm -rf $(SAVED); fi
	$(FRACTCLI) evaluate $(REPRODUCED) $(STUDIES) --results-dir $(SAVED) --resume
	rm -rf $(DRAFTS)/papers $(DRAFTS)/studies
	$(FRACTCLI) report $(REPRODUCED) --results-dir $(SAVED) --output $(DRAFTS)/papers
	$(FRACTCLI) report $(STUDIES) --results-dir $(SAVED) --output $(DRAFTS)/studies
	$(PUBLISH) $(OUT)/papers $(addprefix $(DRAFTS)/papers/*.,md csv png)
	$(PUBLISH) $(OUT)/studies $(STUDIES:%=$(DRAFTS)/studies/%.md)
	$(MAKE) mosaics novelty cost index
	mkdir -p $(SAVED) && touch $(SAVED)/finished

dimensions: $(VENV)/.base | $(DRAFTS)
	PYTHONPATH=tests $(BIN)/python benchmarks/dimensions.py > $(DRAFTS)/table_dimensions.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_dimensions.md

mosaics: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/mosaics.py $(FRACTCLI_DATA) > $(DRAFTS)/table_segmentation.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_segmentation.md

novelty: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/novelty.py leaves > $(DRAFTS)/table_unfamiliar.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_unfamiliar.md

# The learning curves, and the ranks of Table 4's methods. Delete build/comparisons to start afresh.
comparisons: $(VENV)/.base
	$(FRACTCLI) evaluate learning_curves four_sets --results-dir $(COMPARED) --resume
	rm -rf $(DRAFTS)/comparisons
	$(FRACTCLI) report learning_curves four_sets --results-dir $(COMPARED) --output $(DRAFTS)/comparisons
	$(PUBLISH) $(OUT)/studies $(addprefix $(DRAFTS)/comparisons/*.,md png)

# The row of deep_large, which takes too long to be part of `make reproduce`.
records: $(VENV)/.deep | $(DRAFTS)
	$(FRACTCLI) evaluate records --results-dir build/records
	$(FRACTCLI) report records --results-dir build/records --output $(DRAFTS)/table_auto_large.md --force
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_auto_large.md

# Delete build/defects to run the evaluations afresh.
defects: $(VENV)/.deep | $(DRAFTS)
	$(BIN)/python benchmarks/defects.py $(FRACTCLI_DATA) build/defects > $(DRAFTS)/table_defects.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_defects.md

segmentation: $(VENV)/.deep | $(DRAFTS)
	$(BIN)/python benchmarks/segmentation.py $(FRACTCLI_DATA)/pixels > $(DRAFTS)/table_pixels.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_pixels.md

copies: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/copies.py found $(FRACTCLI_DATA) > $(DRAFTS)/table_copies.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_copies.md

claims: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/claims.py > $(DRAFTS)/table_claims.md
	$(PUBLISH) $(OUT)/studies $(DRAFTS)/table_claims.md

# index.html and README.md, from whichever tables are published. Run it after any other target.
index: $(VENV)/.base
	$(BIN)/python benchmarks/results_index.py $(OUT)

# Speed: results/speed. Run these one at a time, on an idle machine.

speed: $(VENV)/.bench | $(DRAFTS)
	$(BIN)/python benchmarks/run.py > $(DRAFTS)/speed.md
	$(BIN)/python benchmarks/run.py --avx2 measures descriptors classifiers > $(DRAFTS)/speed_avx2.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/speed.md $(DRAFTS)/speed_avx2.md

BESIDE_RELEASE = $(BIN)/python benchmarks/checkouts.py --avx2 build/release/$(RELEASE)
release-speed: $(VENV)/.deep build/release/$(RELEASE) | $(DRAFTS)
	$(BESIDE_RELEASE) configs/uiuc_bc_l.yaml > $(DRAFTS)/table_release_speed.md
	$(BESIDE_RELEASE) configs/uiuc_deep.yaml --classes 2 >> $(DRAFTS)/table_release_speed.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_release_speed.md

labels-speed: $(VENV)/.base build/release/$(RELEASE) | $(DRAFTS)
	$(BIN)/python benchmarks/evaluating_labels.py $(FRACTCLI_DATA)/pixels build/release/$(RELEASE) \
		> $(DRAFTS)/table_labels_speed.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_labels_speed.md

# Add folders or listings of your own to SETS.
SETS ?= $(addprefix $(FRACTCLI_DATA)/,uiuc elpv/elpv.csv kth_tips2b/KTH-TIPS2-b)
evaluate-speed: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/evaluating.py $(SETS) > $(DRAFTS)/table_evaluate_speed.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_evaluate_speed.md

tuning-speed: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/tuning.py $(FRACTCLI_DATA) > $(DRAFTS)/table_tuning_speed.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_tuning_speed.md

measure-speed: $(VENV)/.bench | $(DRAFTS)
	$(BIN)/python benchmarks/volumes.py 512 > $(DRAFTS)/table_measure_speed.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_measure_speed.md

copies-speed: $(VENV)/.base | $(DRAFTS)
	$(BIN)/python benchmarks/copies.py cost > $(DRAFTS)/table_copies_cost.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_copies_cost.md

jobs: $(VENV)/.deep $(VENV)/.dicom $(VENV)/.volumes | $(DRAFTS)
	$(BIN)/python benchmarks/jobs.py $(FRACTCLI_DATA) > $(DRAFTS)/table_jobs.md
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table_jobs.md

# It reads the published Table 4, and times the pretrained network too.
cost: $(VENV)/.deep | $(DRAFTS)
	$(BIN)/python benchmarks/cost.py $(FRACTCLI_DATA) $(OUT)/papers/table4.csv $(DRAFTS)
	$(PUBLISH) $(OUT)/speed $(DRAFTS)/table4_cost.md $(DRAFTS)/table4_cost.png

# The rest print their tables, which results/ does not hold.

# benchmarks/run.py lists what PARTS may name.
bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py $(PARTS)

auto-speed: $(VENV)/.base
	$(BIN)/python benchmarks/auto.py

deep-speed: $(VENV)/.deep
	$(BIN)/python benchmarks/auto.py deep

scaling: $(VENV)/.base
	$(BIN)/python benchmarks/scaling.py

novelty-speed: $(VENV)/.base
	$(BIN)/python benchmarks/novelty.py speed

# On Linux, with Xvfb and Mesa. It also paints on the sets of `make segmentation`, if they are there.
stroke-speed: $(VENV)/.napari
	xvfb-run -a $(BIN)/python benchmarks/strokes.py $(FRACTCLI_DATA)/pixels

# What the targets above need.

$(DRAFTS):
	mkdir -p $@

build/release/%:
	mkdir -p $@.part
	git archive --output $@.tar $* fractcli
	tar -xf $@.tar -C $@.part
	mv $@.part $@

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(addprefix $(VENV)/.,test lint docs bench deep dicom napari volumes): $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
