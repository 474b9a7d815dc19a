"""The one client for language models: any server that speaks OpenAI's chat completions."""
