"""The optional model that reviews runs and proposes cards. Ordinary code checks and applies what it says."""
