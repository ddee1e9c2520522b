mod decoding;
mod support;
