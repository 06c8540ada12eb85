"""Publishing to the Hugging Face Hub: weights, and the page as a Space."""
