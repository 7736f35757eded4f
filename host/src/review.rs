//! Snapshots of a configuration, and what waits for review.
