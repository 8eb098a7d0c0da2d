"""What a comparison shows beyond its verdict."""
