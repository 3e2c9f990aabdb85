"""What a listing is, and the one validator for requests and files."""
