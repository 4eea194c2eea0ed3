"""From a run to lessons: the critic, the learner, and the queue that feeds them."""
