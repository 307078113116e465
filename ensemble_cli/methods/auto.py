from ensemble_cli.methods.method import Builder


class Auto(Builder):
    """x"""
