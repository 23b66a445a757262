"""Reports: questions with their forms, which run again on new data with no model."""
