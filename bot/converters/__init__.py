"""One package per converter. `contract` says what each must provide, and `table` lists them."""
