"""What is open, what is running and what is shown, against napari's ViewerModel. No Qt."""
