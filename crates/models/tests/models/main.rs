mod embedders;
