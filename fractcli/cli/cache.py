"""Show or empty the feature cache."""

from collections.abc import Callable

from .options import CacheDir, cache_folder


def info(cache_dir: CacheDir = None) -> None:
    """Show where the cache is and how large."""
    from ..features.cache import own_files

    root = cache_folder(cache_dir)
    files = own_files(root)
    sizes = [path.stat().st_size for paths in files.values() for path in paths]
    print(f"{root}: {len(sizes)} files, {sum(sizes) / 1e6:.1f} MB, for {len(files)} descriptor settings")


def clear(cache_dir: CacheDir = None) -> None:
    """Remove the files that fractcli wrote there, and nothing else."""
    from ..features import cache

    root = cache_folder(cache_dir)
    print(f"{root}: removed {cache.clear(root)} files")


COMMANDS: dict[str, Callable[..., None]] = {"info": info, "clear": clear}
