"""Image files and arrays, brought into one form."""
