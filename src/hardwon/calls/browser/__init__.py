"""What an agent does in a browser, in the words of whichever tool it uses."""
