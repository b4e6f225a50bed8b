"""Each parameter's range, default and help, from which the API's check, the option and the control come."""
