"""From a question in English to the tools that it needs, and from their results to checked sentences."""
