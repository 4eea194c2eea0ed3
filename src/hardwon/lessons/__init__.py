"""The kinds of lesson: how each is found in a run, proved, worded, credited and ranked. None touches a database."""
