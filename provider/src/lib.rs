//! All that the author of a Noodle tool needs.
