"""What only versions of earlier releases need, where `upgrades.py` cannot turn it into data as they load.

As there, the values that those releases used are spelt out.
"""
