"""What is signed: feedback, and changes of policy."""
