"""./lab drive: a report on one drive."""
