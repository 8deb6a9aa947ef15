//! The attributes that declare a function.
