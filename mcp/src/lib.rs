//! Serves a Noodle broker over the Model Context Protocol.
