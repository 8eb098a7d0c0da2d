"""Questions that only read a study. Each rule about what counts has its one owner here."""
