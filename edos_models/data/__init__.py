"""Tables in and out, labelled posts and their splits."""
