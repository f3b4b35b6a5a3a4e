"""Users' tables to integer codes and back."""
