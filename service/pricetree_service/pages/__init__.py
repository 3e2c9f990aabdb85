"""What people look at: the web page, the report and the picture of a tree."""
