"""What only forecast.ipynb and predict.ipynb need: files in, files out."""
