"""Units, users, udev rules, example files and Debian packaging."""
