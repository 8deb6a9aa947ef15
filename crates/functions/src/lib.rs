//! Each function's signature, body and documentation.
