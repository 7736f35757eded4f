//! `noodle serve --http`.
