"""The prediction log: a folder that servers write each priced listing to, and that commands read as a FILE."""
