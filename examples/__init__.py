"""The examples. `powervars examples` copies them into a folder of your own."""
