"""coffea processors that turn events into jet tables, images and histograms."""
