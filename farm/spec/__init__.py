"""What a user can ask for, as pydantic models."""
