"""The SQL of decision memory, one module for each noun."""
