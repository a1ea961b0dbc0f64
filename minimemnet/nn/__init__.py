"""Operations with their gradients, Adam, and the gradient checker. Nothing here knows of text."""
