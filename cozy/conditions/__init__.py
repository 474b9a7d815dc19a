"""What the world outside the building does."""
