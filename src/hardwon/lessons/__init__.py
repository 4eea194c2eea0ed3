"""The kinds of lesson: how each is found in a run, proved, worded, credited and ranked. Nothing here touches a database."""
