"""Both engines at work, on servers that the demo starts and stops itself."""
