//! From pipelines to native kernels, with Cranelift.
