"""Every accepted form of draws, brought to one labelled form. xarray begins here."""
