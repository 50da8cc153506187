"""The napari plug-in (docs/guides/napari.md). Nothing else imports this package, napari or Qt."""
