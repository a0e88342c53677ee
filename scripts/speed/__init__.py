"""Times regretlab beside its peers. Start it with run.sh."""
