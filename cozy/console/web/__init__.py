"""The service over HTTP and WebSocket, and the dashboard's files."""
