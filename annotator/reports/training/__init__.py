"""What `train` found out about the critic that it made."""
