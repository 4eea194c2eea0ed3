"""What the stored runs say about whether hardwon helps."""
