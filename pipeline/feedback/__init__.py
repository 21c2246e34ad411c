"""Users' corrections and complaints, on their way to becoming tests."""
