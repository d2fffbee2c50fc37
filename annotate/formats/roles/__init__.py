"""Work out what each column of a table is for, from its values and its name.

Where both agree, a role is clear and is taken. Where only the values speak, it is proposed.
"""
