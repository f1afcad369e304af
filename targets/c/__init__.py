"""The C runtime. The code generator copies it, with the model's own prefix in place of `bn_` and `BN_`."""
