from foveal._cli import main

main(prog_name="foveal")
