"""Write the playground: one page on which anyone can put questions to the four models."""
